id: faq
cases: faq.csv
prompt: "{{ question }}"
criteria:
  right: {contains: "{{ expected }}"}
