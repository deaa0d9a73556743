"""The service's data and rules: plain functions over a database session, shared by API, pages and activities.

No function here commits or talks to Temporal. A change that a workflow must hear of marks its row `pending`, in the
same transaction, and the dispatcher passes it on.
"""
