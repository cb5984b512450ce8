from django.urls import path

from . import views

urlpatterns = [
    path("climbers", views.ClimberView.as_view(http_method_names=["post"])),
    path("climbers/<int:pk>", views.ClimberView.as_view(http_method_names=["get"])),
    path("climbers/<int:pk>/join", views.join),
    path("billing/webhook", views.stripe_webhook),
]
