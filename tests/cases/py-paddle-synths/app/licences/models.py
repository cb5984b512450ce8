import secrets
import uuid

from django.db import models


def new_key():
    return "-".join(secrets.token_hex(3).upper() for _ in range(4))


class Order(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    email = models.EmailField()


class Licence(models.Model):
    transaction_id = models.CharField(max_length=40, unique=True)
    order = models.ForeignKey(Order, null=True, on_delete=models.SET_NULL, related_name="licences")
    key = models.CharField(max_length=27, unique=True, default=new_key)
    machines = models.JSONField(default=list)
    revoked = models.BooleanField(default=False)
