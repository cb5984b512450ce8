const port = Number(process.env.PORT || 3000);

module.exports = {
  port,
  publicUrl: process.env.PUBLIC_URL || `http://localhost:${port}`,
  officeKey: process.env.OFFICE_KEY,
  twilio: {
    accountSid: process.env.TWILIO_ACCOUNT_SID,
    authToken: process.env.TWILIO_AUTH_TOKEN,
    from: process.env.TWILIO_FROM_NUMBER,
  },
};
