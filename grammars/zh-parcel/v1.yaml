description: 从寄件留言中提取收件人、手机号和城市。
schema:
  type: object
  properties:
    收件人: {type: string, maxLength: 8}
    手机号: {type: string, maxLength: 20}
    城市: {type: string, maxLength: 8}
  required: [收件人, 手机号, 城市]
  additionalProperties: false
# 自动生成的提示词是英文的，所以这里三条都写明。
prompts:
  primary: 从留言中提取收件人、手机号和城市，用 JSON 回答。
  stricter: 只输出一个 JSON 对象，不要解释。字段依次为收件人、手机号、城市，内容照抄留言。
  fallback: 照抄留言里的收件人、手机号和城市，用 JSON 回答。
examples:
  - input: 请寄到杭州，收件人王小明，电话13800000001。
    output: {收件人: 王小明, 手机号: "13800000001", 城市: 杭州}
  - input: 李娜，13900000002，地址在成都。
    output: {收件人: 李娜, 手机号: "13900000002", 城市: 成都}
  - input: 我的手机是15000000003，我叫陈建国，住在北京。
    output: {收件人: 陈建国, 手机号: "15000000003", 城市: 北京}
floor:
  must_keep: [/手机号]
max_tokens: 256
