import uuid
from decimal import Decimal

from django.db import models


class Invoice(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    email = models.EmailField()
    assignment = models.CharField(max_length=200)
    currency = models.CharField(max_length=3)
    total = models.DecimalField(max_digits=14, decimal_places=2)

    @property
    def received(self):
        return sum((payment.amount for payment in self.payments.all()), Decimal(0))

    @property
    def balance(self):
        return self.total - self.received


class Payment(models.Model):
    session_id = models.CharField(primary_key=True, max_length=255)
    invoice = models.ForeignKey(Invoice, models.PROTECT, related_name="payments")
    amount = models.DecimalField(max_digits=14, decimal_places=2)
