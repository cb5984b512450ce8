from django.db import models


class Climber(models.Model):
    name = models.CharField(max_length=100)
    email = models.EmailField()

    def can_enter(self):
        return self.passes.filter(status__in=["active", "trialing"]).exists()


class Pass(models.Model):
    id = models.CharField(primary_key=True, max_length=80)
    climber = models.ForeignKey(Climber, models.CASCADE, related_name="passes")
    status = models.CharField(max_length=30)
    started = models.IntegerField()
