from flask import Flask
from tracker.billing import billing
from tracker.fleets import fleets

app = Flask(__name__)
app.register_blueprint(fleets)
app.register_blueprint(billing)
