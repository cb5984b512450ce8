export const CLASSES = [
  { slug: 'first-steps', title: 'First steps', minutes: 15, free: true },
  { slug: 'morning-flow', title: 'Morning flow', minutes: 30, free: false },
  { slug: 'deep-hips', title: 'Deep hips', minutes: 45, free: false },
  { slug: 'wind-down', title: 'Wind down', minutes: 20, free: false },
];
