# A message on reminders.plan.ID with the headers Nats-Schedule and Nats-Schedule-Target produces those on reminders.due.
apiVersion: millrace.dev/v1
kind: Stream
metadata:
  name: reminders
spec:
  subjects: ["reminders.>"]
  allowMsgSchedules: true
---
apiVersion: millrace.dev/v1
kind: Consumer
metadata:
  name: mailer
spec:
  streamName: reminders
  filterSubject: reminders.due
