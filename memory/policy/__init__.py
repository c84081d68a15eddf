"""The one rule for what is believed. The dream and sync apply it, and readers foresee it."""
