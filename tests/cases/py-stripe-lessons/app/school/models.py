from django.db import models


class Lesson(models.Model):
    pupil = models.ForeignKey("auth.User", models.CASCADE)
    instrument = models.TextField()
    payment = models.TextField()
