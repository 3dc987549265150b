"""Resumable work. A stage is split into parts that can be repeated safely, and a finished part leaves a receipt."""
