const merged = new Map()

export function award (pull) {
  merged.set(pull.id, { login: pull.user.login, title: pull.title, points: 10 })
}

export function leaderboard () {
  const totals = new Map()
  for (const { login, points } of merged.values()) totals.set(login, (totals.get(login) ?? 0) + points)
  return [...totals].map(([login, points]) => ({ login, points })).sort((a, b) => b.points - a.points)
}
