"""How jobs reach a worker: Celery, the embedded runner, and the kinds of job."""
