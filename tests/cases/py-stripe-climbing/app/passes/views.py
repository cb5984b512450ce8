import stripe
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST
from rest_framework import generics, serializers
from rest_framework.decorators import api_view
from rest_framework.response import Response

from . import billing
from .models import Climber


class ClimberSerializer(serializers.ModelSerializer):
    class Meta:
        model = Climber
        fields = ["id", "name", "email", "can_enter"]


class ClimberView(generics.CreateAPIView, generics.RetrieveAPIView):
    queryset = Climber.objects.all()
    serializer_class = ClimberSerializer


@api_view(["POST"])
def join(request, pk):
    climber = get_object_or_404(Climber, pk=pk)
    try:
        return Response({"url": billing.checkout_url(climber, request.build_absolute_uri(f"/climbers/{pk}"))})
    except stripe.StripeError:
        return Response({"detail": "Billing is unavailable."}, status=502)


@require_POST
def stripe_webhook(request):
    try:
        event = stripe.Webhook.construct_event(
            request.body, request.headers.get("Stripe-Signature", ""), settings.STRIPE_WEBHOOK_SECRET
        )
    except (ValueError, stripe.SignatureVerificationError):
        return HttpResponse(status=400)
    if event.type.startswith("customer.subscription."):
        billing.save_subscription(event.data.object)
    return HttpResponse()
