import os
import secrets

from datos import consultar
from flask import Flask, Response, abort, jsonify, request
from seguridad import solo_twilio
from twilio.base.exceptions import TwilioRestException
from twilio.rest import Client
from twilio.twiml.messaging_response import MessagingResponse

app = Flask(__name__)
twilio = Client(os.environ["TWILIO_ACCOUNT_SID"], os.environ["TWILIO_AUTH_TOKEN"])
URL_PUBLICA = os.environ["URL_PUBLICA"].rstrip("/")
PRECIOS = {"maicena": 1800, "chocolate": 2200, "medialunas": 1500}
RESPUESTAS = {"SI": "confirmado", "SÍ": "confirmado", "NO": "anulado"}


@app.get("/carta")
def carta():
    return PRECIOS


@app.post("/pedidos")
def encargar():
    d = request.get_json()
    docenas = d.get("docenas", 1)
    if d.get("producto") not in PRECIOS or not d.get("telefono") or docenas not in range(1, 21):
        return {"error": "Faltan producto, telefono o docenas"}, 400
    codigo = secrets.token_hex(3).upper()
    total = PRECIOS[d["producto"]] * docenas
    consultar(
        "INSERT INTO pedidos (codigo, nombre, telefono, producto, docenas, total) VALUES (?,?,?,?,?,?)",
        codigo,
        d.get("nombre"),
        d["telefono"],
        d["producto"],
        docenas,
        total,
    )
    try:
        twilio.messages.create(
            to=d["telefono"],
            from_=os.environ["TWILIO_NUMERO"],
            body=f"La Nona: pedido {codigo}, ${total / 100:.2f}. Responde SI para confirmar o NO para anular.",
            status_callback=f"{URL_PUBLICA}/twilio/estado?pedido={codigo}",
        )
    except TwilioRestException:
        consultar("DELETE FROM pedidos WHERE codigo = ?", codigo)
        return {"error": "No pudimos mandar el SMS"}, 502
    return {"codigo": codigo, "total": total}, 201


@app.get("/pedidos/<codigo>")
def ver(codigo):
    filas = consultar(
        "SELECT codigo, producto, docenas, total, estado, estado_sms FROM pedidos WHERE codigo = ?", codigo
    )
    return filas[0] if filas else abort(404)


@app.get("/mostrador/horno")
def horno():
    if request.headers.get("X-Clave") != os.environ["CLAVE_MOSTRADOR"]:
        abort(401)
    return jsonify(
        consultar("SELECT producto, SUM(docenas) docenas FROM pedidos WHERE estado = 'confirmado' GROUP BY 1")
    )


@app.post("/twilio/entrante")
@solo_twilio
def entrante():
    estado = RESPUESTAS.get(request.form.get("Body", "").strip().upper())
    sid = request.form["MessageSid"]
    twiml = MessagingResponse()
    if not estado:
        twiml.message("Responde SI o NO, por favor.")
    elif not consultar("SELECT 1 FROM pedidos WHERE respuesta_sid = ?", sid):
        consultar(
            """UPDATE pedidos SET estado = ?, respuesta_sid = ? WHERE id =
                     (SELECT MAX(id) FROM pedidos WHERE telefono = ? AND estado = 'por_confirmar')""",
            estado,
            sid,
            request.form["From"],
        )
    return Response(str(twiml), mimetype="text/xml")


@app.post("/twilio/estado")
@solo_twilio
def estado_sms():
    if request.form.get("MessageStatus") in ("delivered", "undelivered", "failed"):
        consultar(
            "UPDATE pedidos SET estado_sms = ? WHERE codigo = ?",
            request.form["MessageStatus"],
            request.args.get("pedido"),
        )
    return "", 204
