"""The claims, figures and helpers of the chapters on the two papers. Nothing else imports them."""
