openapi: 3.0.3
info: {title: Bibliothèque, version: 2024-01-01}
servers: [{url: "https://{region}.library.example/{base}", variables: {region: {default: eu}, base: {default: api/v2}}}]
security: [{key: []}]
paths:
  /shelves:
    post:
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Shelf"}}}}
      responses:
        201: &shelf
          description: A shelf
          content: {application/json: {schema: {properties: {data: {$ref: "#/components/schemas/Shelf"}}}}}
        422: &problem
          description: A problem
          content:
            application/json:
              schema:
                required: [errors]
                properties:
                  errors: {type: array, items: {properties: {detail: {type: string}, field: {type: string}}}}
    get:
      parameters:
        - {name: limit, in: query, schema: {type: integer, maximum: 50}}
        - {name: after, in: query, schema: {type: string}}
        - {name: lit, in: query, schema: {type: string, enum: [on, off]}}
      responses:
        200:
          description: Shelves
          content:
            application/json:
              schema:
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Shelf"}}
                  meta: {properties: {total: {type: integer}, next_cursor: {type: string, nullable: true}}}
  /shelves/{shelfId}:
    parameters: [{name: shelfId, in: path, required: true, schema: {type: integer}}]
    get: {responses: {200: *shelf, 404: *problem}}
    patch:
      requestBody: {content: {application/json: {schema: {properties: {name: {type: string}}}}}}
      responses: {200: *shelf}
    delete: {responses: {204: {description: Gone}}}
  /shelves/{shelfId}/books:
    post:
      requestBody: {content: {application/x-www-form-urlencoded: {schema: {$ref: "#/components/schemas/NewBook"}}}}
      responses:
        200: &book {description: A book, content: {application/json: {schema: {$ref: "#/components/schemas/Book"}}}}
    get:
      responses:
        200:
          description: Books
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Book"}}}}
  /shelves/{shelfId}/books/{slug}:
    get: {responses: {200: *book}}
  /shelves/{shelfId}/books/{slug}/borrow:
    post: {responses: {200: *book}}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Library-Key}
  schemas:
    Shelf:
      type: object
      required: [id, name]
      additionalProperties: false
      properties:
        id: {type: integer, readOnly: true}
        name: {type: string, minLength: 2}
        lit: {type: string, enum: [on, off], default: off}
        code: {type: string, writeOnly: true, pattern: "^(a+)+$"}
        above: {$ref: "#/components/schemas/Shelf"}
        created_at: {type: string, format: date-time, readOnly: true}
    NewBook:
      required: [slug, pages]
      properties:
        slug: {type: string}
        pages: {type: integer, minimum: 1}
        cover: {oneOf: [{type: boolean}, {properties: {colour: {type: string}}}]}
    Book:
      allOf:
        - $ref: "#/components/schemas/NewBook"
        - required: [status, shelf_id]
          properties:
            shelf_id: {type: integer}
            status: {type: string, enum: [available, borrowed]}
