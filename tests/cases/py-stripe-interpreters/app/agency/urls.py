from django.urls import path
from invoices import views

urlpatterns = [
    path("invoices/", views.create),
    path("invoices/<uuid:pk>/", views.detail),
    path("invoices/<uuid:pk>/pay/", views.pay),
    path("stripe/webhook/", views.webhook),
]
