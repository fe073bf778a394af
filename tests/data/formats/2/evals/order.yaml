id: order
prompt: Where is order A1?
tools:
  get_order: {description: Look an order up, parameters: {order_id: string}, returns: {status: shipped}}
criteria:
  looks_up: {calls: {get_order: {order_id: A1}}}
  tells: {mentions: shipped}
