from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("auth", "0001_initial")]
    operations = [
        migrations.CreateModel(
            "Lesson",
            [
                ("id", models.AutoField(primary_key=True)),
                ("pupil", models.ForeignKey("auth.User", models.CASCADE)),
                ("instrument", models.TextField()),
                ("payment", models.TextField()),
            ],
        )
    ]
