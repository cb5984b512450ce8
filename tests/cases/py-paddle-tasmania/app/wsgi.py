from castaway import create_app

app = create_app()
