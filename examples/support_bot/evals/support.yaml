id: support
cases: support.csv
prompt: "{{ question }}"
criteria:
  right: {answers: "{{ expected }}"}
  amount: {number: "{{ amount }}"}
  sources: {retrieves: "{{ article }}"}
