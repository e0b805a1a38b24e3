description: Reads an invoice's amounts, and checks that they add up.
instruction: Extract the invoice's vendor and amounts.
schema: v1.schema.json
examples:
  - input: "Invoice from Alder Print: 200 plus 40 tax, 240 euros in all."
    output: {vendor: Alder Print, net: 200, tax: 40, total: 240, currency: EUR}
  - input: Please pay Summit Hosting $54.50. That is $50 and $4.50 of tax.
    output: {vendor: Summit Hosting, net: 50, tax: 4.5, total: 54.5, currency: USD}
rules:
  - check: >-
      double(value.net) + double(value.tax) - double(value.total) < 0.005
      && double(value.total) - double(value.net) - double(value.tax) < 0.005
    message: The total must be the net amount plus the tax.
# These matter only where no mask holds the model, as on some remote servers.
repairs:
  - {pointer: /net, number_from_text: true}
  - {pointer: /tax, number_from_text: true}
  - {pointer: /total, number_from_text: true}
  - {pointer: /currency, enum_map: {$: USD, €: EUR}}
floor:
  must_keep: [/total, /currency]
  keep_share: 0.8
max_tokens: 200
