const clinics = new Map();

export function addClinic(name, email) {
  const clinic = {
    id: String(clinics.size + 1),
    name,
    email,
    plan: null,
    status: 'none',
    customerId: null,
    subscriptionId: null,
  };
  clinics.set(clinic.id, clinic);
  return clinic;
}

export const getClinic = (id) => clinics.get(id);
export const bySubscription = (id) => [...clinics.values()].find((c) => c.subscriptionId === id);
