function required(name) {
	if (!process.env[name]) throw new Error(`Missing ${name}`);
	return process.env[name];
}

export const config = {
	port: Number(process.env.PORT || 3100),
	// PEM public key from the Clerk dashboard
	jwtKey: required("CLERK_JWT_KEY").replace(/\\n/g, "\n"),
	// Comma-separated origins of the diary's own sites (desktop and mobile)
	frontends: required("FRONTEND_ORIGINS").split(",").map((o) => o.trim()),
	dataFile: process.env.DIARY_FILE || "diary.json",
};
