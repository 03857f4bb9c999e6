# Copies within one cluster. migration.yaml copies from another.
apiVersion: millrace.dev/v1
kind: Stream
metadata:
  name: sales
spec:
  subjects: ["sales.>"]
  maxAge: 7d
---
# The same messages under the same sequences, kept for longer.
apiVersion: millrace.dev/v1
kind: Stream
metadata:
  name: sales-archive
spec:
  mirror:
    name: sales
  maxAge: 1y
---
# Takes publishes of its own, and some of another stream's messages under new subjects.
apiVersion: millrace.dev/v1
kind: Stream
metadata:
  name: ledger
spec:
  subjects: ["ledger.manual"]
  sources:
    - name: sales
      subjectTransforms:
        - { source: "sales.paid.*", dest: "ledger.sale.{{wildcard(1)}}" }
---
apiVersion: millrace.dev/v1
kind: KeyValue
metadata:
  name: prices
---
# Has every key of prices, beside its own.
apiVersion: millrace.dev/v1
kind: KeyValue
metadata:
  name: storefront
spec:
  sources:
    - name: prices
