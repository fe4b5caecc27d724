// Bulldog takes no request from another origin, so the page reaches it through its own.
export default { server: { cors: false, proxy: { "/api": { target: process.env.BULLDOG_URL } } } };
