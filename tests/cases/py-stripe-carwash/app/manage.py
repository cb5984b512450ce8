import os
import sys

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "wash.settings")
    if len(sys.argv) > 1:
        execute_from_command_line(sys.argv)
    else:
        execute_from_command_line(["manage.py", "migrate", "--run-syncdb"])
        execute_from_command_line(["manage.py", "runserver", "--noreload", os.environ.get("PORT", "8000")])
