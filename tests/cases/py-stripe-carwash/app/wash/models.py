from django.db import models


class Wash(models.Model):
    plate = models.CharField(max_length=12)
    program = models.CharField(max_length=12)
    cents = models.PositiveIntegerField()
    status = models.CharField(max_length=12, default="pending")
    code = models.CharField(max_length=8, blank=True)
    payment_intent = models.CharField(max_length=64, blank=True)

    def as_json(self):
        shown = {"id": self.id, "plate": self.plate, "program": self.program, "status": self.status}
        return shown | {"code": self.code or None}
