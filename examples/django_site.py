"""gunicorn --pythonpath examples django_site:app
uvicorn --app-dir examples django_site:asgi_app
"""

from django.conf import settings
from django.core.asgi import get_asgi_application
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse, JsonResponse
from django.urls import path

from applebot_verify.django import require_verified

settings.configure(  # in a project, these go in settings.py
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["localhost", "127.0.0.1"],
    INSTALLED_APPS=["applebot_verify.django"],  # optional: adds our system checks
    MIDDLEWARE=["applebot_verify.django.ApplebotMiddleware"],
)


def home(request):
    return JsonResponse(request.applebot.as_dict())


def robots(request):
    return HttpResponse("User-agent: *\nAllow: /\n", content_type="text/plain")


@require_verified()
def full_text(request):
    return HttpResponse("The whole article, for the real Applebot only.\n")


urlpatterns = [path("", home), path("robots.txt", robots), path("full-text", full_text)]

app = get_wsgi_application()
asgi_app = get_asgi_application()
