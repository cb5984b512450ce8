from pydantic_settings import BaseSettings


class Config(BaseSettings):
    paddle_api_key: str
    paddle_webhook_secret: str
    paddle_screen_price_id: str
    paddle_url: str = "https://sandbox-api.paddle.com"


config = Config()
