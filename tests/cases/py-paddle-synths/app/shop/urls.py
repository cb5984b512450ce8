from django.urls import path
from licences import views

urlpatterns = [
    path("orders", views.start_order),
    path("orders/<uuid:order_id>", views.show_order),
    path("activations", views.activate),
    path("webhooks/paddle", views.paddle_webhook),
]
