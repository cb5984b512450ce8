const hidden = new Set();
export const remember = (id) => hidden.add(id);

class Orders {
  #byId = new Map();
  add(id, name) {
    this.#byId.set(id, { name });
  }
}
export const orders = new Orders();

function makeCounter() {
  let count = 0;
  return () => (count += 1);
}
export const bump = makeCounter();
