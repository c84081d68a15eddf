"""The policy that turns statements into changes to entries. The dream, sync and the forecast all use it."""
