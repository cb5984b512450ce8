import stripe
from django import forms
from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import UserCreationForm
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.views import View
from django.views.decorators.csrf import csrf_exempt

from school.models import Lesson


class BookingForm(forms.Form):
    instrument = forms.ChoiceField(choices=[("cello", "Cello"), ("oboe", "Oboe")])


def join(request):
    form = UserCreationForm(request.POST or None)
    if form.is_valid():
        login(request, form.save())
        return redirect("/lessons/")
    return HttpResponse(f"<form method=post>{form}</form>")


@login_required
def book(request):
    form = BookingForm(request.POST or None)
    if not form.is_valid():
        return HttpResponse(f"<form method=post>{form}</form>")
    session = stripe.checkout.Session.create(
        api_key=settings.STRIPE_SECRET,
        mode="payment",
        line_items=[{"price": "price_1Lesson", "quantity": 1}],
        payment_intent_data={"metadata": {"pupil": request.user.pk, **form.cleaned_data}},
        success_url=request.build_absolute_uri("/lessons/"),
    )
    return redirect(session.url)


@login_required
def lessons(request):
    return HttpResponse("".join(f"<p>{lesson.instrument}</p>" for lesson in request.user.lesson_set.all()))


class Hook(View):
    def post(self, request):
        try:
            header = request.META.get("HTTP_STRIPE_SIGNATURE", "")
            event = stripe.Webhook.construct_event(request.body, header, settings.STRIPE_WH)
        except stripe.SignatureVerificationError:
            return HttpResponse(status=400)
        if event.type == "payment_intent.succeeded":
            intent = event.data.object
            fields = {"pupil_id": intent.metadata.pupil, "instrument": intent.metadata.instrument}
            Lesson.objects.create(payment=intent.id, **fields)
        return HttpResponse()


urlpatterns = [
    path("join/", join),
    path("book/", book),
    path("lessons/", lessons),
    path("wh/", csrf_exempt(Hook.as_view())),
]
