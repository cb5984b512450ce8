from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class BasketItem(BaseModel):
    tea: Literal["assam", "sencha", "oolong"]
    quantity: int = Field(default=1, ge=1, le=20)


class Basket(BaseModel):
    email: str = Field(pattern=r"^\S+@\S+\.\S+$")
    address: str = Field(min_length=5, max_length=300)
    items: list[BasketItem] = Field(min_length=1, max_length=20)
    gift_wrap: bool = False


class LineOut(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    name: str
    unit_cents: int
    quantity: int


class OrderOut(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    status: str
    address: str
    lines: list[LineOut]
    delivery_cents: int
    gift_wrap_cents: int
    total_cents: int


class PlacedOrder(BaseModel):
    order: OrderOut
    pay_url: str
