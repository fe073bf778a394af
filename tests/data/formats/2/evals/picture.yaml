id: picture
prompt: What colour is this?
images: [square.png]
output_schema: {type: object, properties: {colour: {type: string}}, required: [colour]}
criteria:
  colour: {json: {colour: red}}
