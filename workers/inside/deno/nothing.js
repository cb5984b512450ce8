// Stands in for imports that bring only types, or a polyfill that no function needs here.
export const config = () => ({});
