from django.urls import path

from . import views

urlpatterns = [
    path("programs", views.programs),
    path("washes", views.washes),
    path("bay/open", views.open_bay),
]
