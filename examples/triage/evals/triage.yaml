# The tickets and their labels are model-written.
id: triage
cases: tickets.csv
prompt: |-
  Ticket: {{ text }}
  Is this ticket about billing, delivery or fraud?
output_schema:
  type: object
  properties: {topic: {enum: [billing, delivery, fraud]}}
  required: [topic]
  additionalProperties: false
criteria:
  topic: {label: "{{ topic }}", field: topic}
