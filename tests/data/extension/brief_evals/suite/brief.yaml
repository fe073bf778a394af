id: greeting
cases: [{id: short, say: hi, most: 2}, {id: long, say: a b c, most: 4}]
prompt: "{{ say }}"
criteria:
  short: {max_letters: "{{ most }}", spaces: true}
