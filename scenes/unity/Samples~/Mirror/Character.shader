// Unity's own shaders ignore vertex colours, which hold most of the character's paint and shadows.
// This one brings its own lights, so that it needs nothing from any render pipeline.
Shader "Mien/Character"
{
    Properties
    {
        _MainTex ("Paint", 2D) = "white" {}
        _Roughness ("Roughness", Range(0, 1)) = 0.5
    }
    SubShader
    {
        Tags { "RenderType" = "Opaque" }
        Pass
        {
            CGPROGRAM
            #pragma vertex place
            #pragma fragment shade
            #include "UnityCG.cginc"

            sampler2D _MainTex;
            float _Roughness;

            struct Spot
            {
                float4 position : SV_POSITION;
                float2 uv : TEXCOORD0;
                float3 normal : TEXCOORD1;
                float3 tint : TEXCOORD2;
            };

            Spot place(appdata_full v)
            {
                Spot spot;
                spot.position = UnityObjectToClipPos(v.vertex);
                spot.uv = v.texcoord.xy;
                spot.normal = mul((float3x3)UNITY_MATRIX_V, UnityObjectToWorldNormal(v.normal));
                spot.tint = v.color.rgb;
                return spot;
            }

            float4 shade(Spot spot) : SV_Target
            {
                float3 paint = tex2D(_MainTex, spot.uv).rgb;
            #ifdef UNITY_COLORSPACE_GAMMA
                paint = GammaToLinearSpace(paint);
            #endif
                // In the camera's space: X to the right, Y up and Z towards the viewer.
                float3 n = normalize(spot.normal);
                float3 key = float3(-0.56, 0.50, 0.66);
                float3 light = 0.85 * saturate((dot(n, key) + 0.4) / 1.4)
                    + float3(0.12, 0.14, 0.18) * saturate(dot(n, float3(0.75, 0, 0.66))) + 0.17;
                float gloss = pow(saturate(1 - _Roughness), 6);
                float shine = 3 * gloss * pow(saturate(dot(n, normalize(key + float3(0, 0, 1.8)))), 4 + 1500 * gloss);
                float3 colour = (paint * light + shine) * spot.tint;
            #ifdef UNITY_COLORSPACE_GAMMA
                colour = LinearToGammaSpace(colour);
            #endif
                return float4(colour, 1);
            }
            ENDCG
        }
    }
}
