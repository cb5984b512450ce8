import uuid

from django.db import migrations, models

import licences.models


class Migration(migrations.Migration):
    initial = True
    operations = [
        migrations.CreateModel(
            name="Order",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("email", models.EmailField(max_length=254)),
            ],
        ),
        migrations.CreateModel(
            name="Licence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("transaction_id", models.CharField(max_length=40, unique=True)),
                (
                    "order",
                    models.ForeignKey(
                        null=True, on_delete=models.SET_NULL, related_name="licences", to="licences.order"
                    ),
                ),
                ("key", models.CharField(default=licences.models.new_key, max_length=27, unique=True)),
                ("machines", models.JSONField(default=list)),
                ("revoked", models.BooleanField(default=False)),
            ],
        ),
    ]
