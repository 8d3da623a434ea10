{"sessionId": "s", "toolName": "memvault-remember", "toolArgs": "{\"content\": \"Use tabs.\", \"always\": true}"}
