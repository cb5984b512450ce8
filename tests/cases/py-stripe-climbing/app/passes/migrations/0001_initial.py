from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True
    operations = [
        migrations.CreateModel(
            "Climber",
            [
                ("id", models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("email", models.EmailField(max_length=254)),
            ],
        ),
        migrations.CreateModel(
            "Pass",
            [
                ("id", models.CharField(max_length=80, primary_key=True, serialize=False)),
                ("climber", models.ForeignKey(on_delete=models.CASCADE, related_name="passes", to="passes.climber")),
                ("status", models.CharField(max_length=30)),
                ("started", models.IntegerField()),
            ],
        ),
    ]
