"""Any agent that speaks the Agent Client Protocol. The providers that are one build on this."""
