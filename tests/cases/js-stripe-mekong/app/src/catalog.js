// Everything is thrown to order. Prices are in euro cents.
export const PIECES = new Map([
  ['mug', { name: 'Speckled mug', price: 2400 }],
  ['bowl', { name: 'Ramen bowl', price: 3200 }],
  ['jug', { name: 'Milk jug', price: 4100 }],
]);

const SHIPPING = 690;
const FREE_SHIPPING_FROM = 10000;

export function priceBasket(items) {
  if (!Array.isArray(items) || items.length === 0) return null;
  const lines = [];
  for (const item of items) {
    const piece = PIECES.get(item?.sku);
    if (!piece || !Number.isInteger(item.quantity) || item.quantity < 1 || item.quantity > 12) return null;
    lines.push({ sku: item.sku, name: piece.name, price: piece.price, quantity: item.quantity });
  }
  const goods = lines.reduce((sum, line) => sum + line.price * line.quantity, 0);
  const shipping = goods >= FREE_SHIPPING_FROM ? 0 : SHIPPING;
  return { lines, shipping, total: goods + shipping };
}
