# One subject space over four streams, clicks-0 to clicks-3. All of a user's clicks are in one of them, in order.
apiVersion: millrace.dev/v1
kind: Stream
metadata:
  name: clicks
spec:
  subjects: ["clicks.*.*"] # clicks.USER.PAGE
  partitions: 4
  partitionBy: token:2
  maxAge: 7d
---
# Each partition gets a consumer of this name, and the status adds them up.
apiVersion: millrace.dev/v1
kind: Consumer
metadata:
  name: sessions
spec:
  streamName: clicks
  orderBy: token:2
