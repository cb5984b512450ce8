from flask import Flask

from .hooks import hooks
from .leads import leads

app = Flask(__name__)
app.register_blueprint(leads, url_prefix="/leads")
app.register_blueprint(hooks, url_prefix="/hooks")
