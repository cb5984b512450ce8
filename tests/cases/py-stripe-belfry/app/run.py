import os

from belfry.web import app
from waitress import serve

if __name__ == "__main__":
    serve(app, port=int(os.environ.get("PORT", "8080")))
