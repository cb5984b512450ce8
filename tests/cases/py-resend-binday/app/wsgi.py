from binday import create_app

app = create_app()
