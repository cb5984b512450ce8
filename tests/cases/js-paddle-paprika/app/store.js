const sites = new Map();

export function addSite(domain) {
  const site = {
    id: String(sites.size + 1),
    domain,
    status: 'none',
    subscriptionId: null,
    cancelsAt: null,
    syncedAt: 0,
    views: new Map(),
  };
  sites.set(site.id, site);
  return site;
}

export const getSite = (id) => sites.get(String(id));

export function countView(site, path) {
  site.views.set(path, (site.views.get(path) ?? 0) + 1);
}
